site_name: fastcog
site_description: Small, readable policies from a simulator, by cognitive economy

theme:
  name: material
  font: false # so that the site works offline
  features: [content.code.copy, navigation.footer, navigation.sections]

markdown_extensions:
  - pymdownx.highlight
  - pymdownx.superfences
  - toc:
      permalink: true

# Under --strict, each of these fails the build.
validation:
  omitted_files: warn
  absolute_links: warn
  unrecognized_links: warn
  anchors: warn

nav:
  - Home: index.md
  - Tutorials:
      - Your own system: tutorial.md
  - How-to guides:
      - Use Gymnasium: gymnasium.md
      - Read and ship a policy: shipping.md
      - Stress a policy: robustness.md
      - Prove a policy: verify.md
      - Run a sweep: sweeps.md
      - Use a GPU: gpu.md
      - Compare methods: comparing.md
      - Evaluate a partition: evaluate.md
      - Audit a representation: theory.md
  - Reference:
      - Commands: commands.md
      - Python: api.md
      - Tasks: tasks.md
      - Settings: settings.md
      - Policy files: policy-format.md
      - Results files: results-format.md
  - Explanation:
      - The method: method.md
      - The confirmation: confirmation.md
      - The default learner: learner.md
      - Results: results.md
      - Reproducing the thesis: reproduction.md
      - Performance: performance.md
      - Architecture: architecture.md
