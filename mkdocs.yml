site_name: swarmscope
# Pages are files, so the site also opens from disk.
use_directory_urls: false
hooks: [tools/site_hooks.py]

theme:
  name: material
  font: false  # The theme would load its fonts from another host.
  features: [content.code.copy, navigation.footer, navigation.indexes, search.highlight]
extra_css: [site.css]

nav:
  - Home: index.md
  - Tutorials:
      - Probe a program: tutorials/program.md
      - Audit a log: tutorials/logs.md
      - Test a hypothesis: tutorials/hypothesis.md
  - Findings: findings/
  - Guides:
      - explorer.md
      - programs.md
      - examples/real_team/README.md
      - auditing.md
      - gating.md
      - studies.md
      - models.md
      - planning.md
      - afterwards.md
      - cluster.md
      - extending.md
  - Reference:
      - glossary.md
      - api.md
      - Worlds: [worlds.md, debate.md, claims.md, store.md]
      - Methods: [measures.md, partners.md, flow.md, cascades.md, calibration.md]
      - Formats: [spans.md, transcripts.md, log-format.md]
      - performance.md
      - architecture.md

# With --strict, each of these fails the build.
validation:
  omitted_files: warn
  unrecognized_links: warn
  anchors: warn

markdown_extensions:
  - pymdownx.highlight
  - pymdownx.superfences
  - toc:
      permalink: true
      toc_depth: 3
      # The same anchors as a git host gives.
      slugify: !!python/object/apply:pymdownx.slugs.slugify {kwds: {case: lower}}

plugins:
  - search
  - mkdocstrings:
      handlers:
        python:
          paths: [src]
          options:
            docstring_style: numpy
            docstring_section_style: list
            filters: ["!^_"]
            heading_level: 3
            members_order: source
            merge_init_into_class: true
            separate_signature: true
            show_bases: false
            show_overloads: false
            show_root_heading: true
            show_source: false
