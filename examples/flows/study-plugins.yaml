# yaml-language-server: $schema=../../docs/flow.schema.json
name: study-plugins
description: Parallel work. Studies several plugins side by side, and reports only what your notes lack.
inputs:
  plugins: {type: list, description: Folders below this one; repeat the flag for each}
  notes: {default: NOTES.md}
steps:
  - id: known
    run: [cat, "{{ inputs.notes }}"]
  - id: studies
    for_each:
      in: "{{ inputs.plugins }}"
      as: plugin
      max: 50
      steps:
        - id: study
          agent:
            read: ["{{ plugin }}"]
            prompt: |
              Read the plugin in {{ plugin }}, and list the techniques in it that these notes lack, each with its file.
              <notes>{{ steps.known.output }}</notes>
          gate: {schema: {type: array, items: {type: string}, maxItems: 10}, retries: 1}
  - id: report
    route:
      by: "{{ steps.studies.output | select | list | length }}"
      cases:
        0: [{id: nothing, run: [echo, The notes lack nothing.]}]
      default:
        - id: merge
          agent:
            tools: []
            prompt: |
              Merge these findings into one Markdown list. Say each once, and drop any that the notes already have.
              <findings>{{ steps.studies.output }}</findings>
              <notes>{{ steps.known.output }}</notes>
