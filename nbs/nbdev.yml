project:
  output-dir: _docs

website:
  title: "survtl"
  site-url: "/"
  description: "Prognostic models for small, censored gene-expression cohorts"
  repo-branch: main
  repo-url: ""

format-links:
  - html
  - format: commonmark
    text: Markdown
