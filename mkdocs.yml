# The manual as a site: `make docs` writes it to build/docs. scripts/manual/hooks.py adds the pages that are not in docs/.
site_name: yoke
site_description: Stencils, solvers and hash tables on all of a machine's GPUs
site_dir: build/docs
strict: true
validation:
  omitted_files: warn
  absolute_links: warn
  unrecognized_links: warn
  anchors: warn

nav:
  - Home: index.md
  - Start:
      - Installing: installing.md
      - Solve a Poisson problem: tutorial.md
      - Speed up a NumPy simulation: python-tutorial.md
      - Write a C++ stencil: cpp-tutorial.md
      - Run on a cluster: clusters.md
      - Check a machine's links: links.md
  - Gallery: gallery.md
  - Guide:
      - Simulations:
          - Stencils in C++: stencils.md
          - Steps in Python: python-steps.md
          - Fusing: fusing.md
          - The Poisson solver: solver.md
          - Files and pictures: files.md
      - Other work:
          - The Python package: python.md
          - Hash tables: tables.md
          - Monte Carlo: montecarlo.md
          - Collectives: collectives.md
      - Many devices:
          - Communication models: models.md
          - Tuning: tuning.md
          - Topology: topology.md
          - Plans for collectives: plans.md
          - Devices, memory and streams: runtime.md
          - Simulated machines: sim.md
      - Other GPUs:
          - AMD: amd.md
          - SYCL: sycl.md
  - Reference:
      - Glossary: glossary.md
      - Commands: commands.md
      - Compatibility: compatibility.md
      - Changes: changes.md
      - Python: reference-python.md
      - C++:
          - Overview: reference-cpp.md
          - Stencils: cpp/stencil.md
          - Poisson solver: cpp/solve.md
          - Hash tables: cpp/table.md
          - Monte Carlo: cpp/montecarlo.md
          - Collectives and plans: cpp/collective.md
          - Teams and models: cpp/team.md
          - Runtime: cpp/runtime.md
          - Topology and simulator: cpp/topology.md
          - Files: cpp/io.md
          - Tuning: cpp/tune.md
          - Boxes, errors and macros: cpp/core.md
  - Evidence:
      - Performance: performance.md
      - What has run where: tested.md
      - Timing and projections: scaling.md
      - Testing on your GPUs: report.md
  - Develop:
      - Building and testing: building.md
      - Architecture: architecture.md

theme:
  name: material
  font: false # the reader's own, so that nothing is fetched
  icon:
    logo: material/grid
  palette:
    - media: "(prefers-color-scheme: light)"
      scheme: default
      toggle: { icon: material/weather-night, name: Dark colours }
    - media: "(prefers-color-scheme: dark)"
      scheme: slate
      toggle: { icon: material/weather-sunny, name: Light colours }
  features:
    - content.code.copy
    - navigation.footer
    - navigation.sections
    - navigation.tabs
    - navigation.tabs.sticky
    - search.highlight
    - toc.follow
extra_css: [style.css]
extra:
  polyfills: [iframe-worker.js]

markdown_extensions:
  - attr_list
  - def_list
  - md_in_html
  - pymdownx.superfences
  - toc:
      permalink: true
      toc_depth: 3
      slugify: !!python/object/apply:pymdownx.slugs.slugify { kwds: { case: lower } } # as GitHub does

hooks: [scripts/manual/hooks.py]
watch: [README.md, CHANGELOG.md, examples, include, python]
plugins:
  - search
  - offline # so that it can be read from a folder, without a server
  - mkdocstrings:
      handlers:
        python:
          paths: [python]
          options:
            allow_inspection: false # reads the sources, and needs no build
            extensions: [scripts/manual/python_bindings.py]
            filters: ["!^_", "!^(field|scratch)$", "^__call__$"]
            docstring_section_style: list
            heading_level: 3
            inherited_members: true
            members_order: source
            merge_init_into_class: true
            separate_signature: true
            show_attribute_values: false
            show_if_no_docstring: true
            show_labels: false
            show_overloads: false
            show_root_heading: true
            show_signature_annotations: true
            show_source: false
            line_length: 84
