"""JSON Schema 2020-12 within one document: keywords, messages, fit and coercion.

Other drafts, identifiers and formats are held to the official test suite instead.
"""
