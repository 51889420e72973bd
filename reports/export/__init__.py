"""The pages of an audit export, which an examiner reads in a browser with nothing installed."""
