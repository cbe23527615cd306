- id: linkcheck
  name: crawlerproj linkcheck
  description: Check the links and anchors of Markdown files and notebooks
  entry: crawlerproj linkcheck --format lines
  language: python
  types_or: [markdown, jupyter]
  require_serial: true
