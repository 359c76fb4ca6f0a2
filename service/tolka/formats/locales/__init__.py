"""The strings of user interfaces, a module for each platform's files.

message.py  one string, whatever the file
plurals.py  the plural forms of each language; icu.py applies them to ICU messages
"""
