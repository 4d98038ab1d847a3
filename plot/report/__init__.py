"""The report: its findings, its outline, and its Markdown and HTML."""
