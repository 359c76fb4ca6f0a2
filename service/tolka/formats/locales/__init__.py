"""The strings of user interfaces, a module for each platform's files.

message.py       one string, whatever the file
plural_forms.py  the forms that CLDR gives a language; icu.py and plurals.py (gettext) apply them
"""
