"""The adapter for models behind OpenAI's chat protocol, as vLLM, llama.cpp and Ollama serve them.

model.py       a model's address, and the profile that holds its prompts
translator.py  asks for one sentence, checks the reply, and asks again more plainly
markup.py      placeholders and formatting, there and back
reply.py       takes thinking, preambles and remarks off a reply
round_trip.py  tells a translation from an answer to the text
lengths.py     how long a translation usually is
server.py      the calls themselves

Each is imported only if a chat model is named, so that other runs start no slower.
"""
