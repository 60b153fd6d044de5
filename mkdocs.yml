site_name: warmsight
site_description: Find people in thermal images and video, in real time on a CPU.
strict: true
use_directory_urls: false # so that the built site opens from a disk too
exclude_docs: |
  site_hooks.py
  __pycache__/
hooks: [docs/site_hooks.py]
watch: [src, README.md, CONTRIBUTING.md, CHANGELOG.md]

validation:
  omitted_files: warn
  absolute_links: warn
  unrecognized_links: warn
  anchors: warn

theme:
  name: material
  font: false # the site loads nothing from the network
  features: [content.code.copy, navigation.sections, navigation.footer]
  palette:
    - { media: "(prefers-color-scheme: light)", scheme: default, primary: black, accent: deep orange }
    - { media: "(prefers-color-scheme: dark)", scheme: slate, primary: black, accent: deep orange }

markdown_extensions:
  - pymdownx.highlight
  - pymdownx.superfences
  - toc:
      permalink: true
      toc_depth: 3
      slugify: !!python/object/apply:pymdownx.slugs.slugify { kwds: { case: lower } } # as on git hosts

plugins:
  - search
  - mkdocstrings:
      handlers:
        python:
          paths: [src]
          options:
            allow_inspection: false # read the source, so that building needs no PyTorch
            docstring_section_style: list
            filters: ["!^_", "^__(call|getitem)__$"]
            heading_level: 3
            line_length: 80
            members_order: source
            merge_init_into_class: true
            separate_signature: true
            show_root_full_path: false
            show_root_heading: true
            show_signature_annotations: true
            show_source: false
            show_symbol_type_heading: true

nav:
  - Start here:
      - Overview: index.md
      - installing.md
  - Finding people:
      - detecting.md
      - cameras.md
      - video.md
      - events.md
      - watching.md
      - serving.md
      - recipes.md
  - Your own data:
      - datasets.md
      - labelling.md
      - training.md
      - scoring.md
  - Python:
      - python.md
      - reference.md
  - The models:
      - model-card.md
      - models.md
      - speed.md
      - design-trials.md
  - The paper:
      - paper.md
      - differences.md
  - The project:
      - architecture.md
      - contributing.md
      - changelog.md
