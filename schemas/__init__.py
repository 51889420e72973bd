"""A model of every file format, record body and result. The JSON Schemas beside this file are made from them."""
