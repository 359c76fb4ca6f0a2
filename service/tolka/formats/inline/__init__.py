"""Running text with tags in it, whatever the syntax.

A format's reader feeds a `Flow`, which pairs the tags into a tree (`nodes`) and cuts the tree into
`Run`s, each one passage. When its translation is back, `placement` says where each tag goes.
"""
