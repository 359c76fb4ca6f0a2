"""Documents that are a zip of XML files: DOCX, PPTX, XLSX, ODT and EPUB.

The zip is a `Package`, and each file in it a *part*. A format's reader takes the package, and gives
what each part with text becomes. `xml_parts` finds the paragraphs of a part, and `runs` translates
one whose text is cut into runs.
"""
