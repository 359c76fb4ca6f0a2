"""The parts of `python -m loadtest.bench`, which compares Tolka with CTranslate2, the peer."""
