"""From blocks to HTML, Markdown and SVG."""
