# yaml-language-server: $schema=../../docs/flow.schema.json
name: translate
description: Evaluator and optimiser. Translates a file in up to three rounds, and keeps the best.
inputs:
  file: {}
  language: {default: Korean}
steps:
  - id: source
    run: [cat, "{{ inputs.file }}"]
  - id: translation
    refine:
      rounds: 3
      agent:
        tools: []
        prompt: |
          Translate this into {{ inputs.language }}, and reply with the translation alone.
          <text>{{ steps.source.output }}</text>
      judge: {tools: []}
      criteria:
        - No fact is added, dropped or changed.
        - Code, commands and links are exactly as they were.
        - It reads as if first written in {{ inputs.language }}.
