# yaml-language-server: $schema=../../docs/flow.schema.json
name: release-notes
description: Chaining. Writes notes for the commits since a tag, and a program checks that none is left out.
inputs:
  tag: {description: The last release}
steps:
  - id: log
    run: [git, log, --no-merges, "--format=%h %s", "{{ inputs.tag }}..HEAD"]
  - id: draft
    agent:
      tools: []
      prompt: |
        Write release notes in Markdown for these commits, grouped under Added, Changed and Fixed.
        Say what a user will notice, and end each line with the hashes of its commits.

        {{ steps.log.output }}
    gate:
      run: [python, "{{ flow.dir }}/check_notes.py", "{{ steps.log.output | lines }}"]
      retries: 2
