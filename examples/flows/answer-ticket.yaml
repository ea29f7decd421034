# yaml-language-server: $schema=../../docs/flow.schema.json
name: answer-ticket
description: Routing. A cheap model answers an easy ticket, and only a hard one goes to the strong model.
inputs:
  ticket: {description: The customer's words}
  cheap: {default: "", description: "A model or client, such as claude-code:haiku"}
  strong: {default: "", description: The same for hard tickets}
steps:
  - id: classify
    agent:
      model: "{{ inputs.cheap }}"
      tools: []
      prompt: |
        A ticket is "easy" if the documentation can answer it, and "hard" if someone must read the code.
        Which is this one?
        <ticket>{{ inputs.ticket }}</ticket>
    gate: {schema: {enum: [easy, hard]}, retries: 1}
  - id: answer
    route:
      by: "{{ steps.classify.output }}"
      cases:
        easy:
          - id: quick
            agent:
              model: "{{ inputs.cheap }}"
              read: ["*.md"]
              budget: {turns: 6}
              prompt: "Answer from the documentation in this folder:\n<ticket>{{ inputs.ticket }}</ticket>"
        hard:
          - id: thorough
            agent:
              model: "{{ inputs.strong }}"
              prompt: "Find the cause in this folder's code, and answer:\n<ticket>{{ inputs.ticket }}</ticket>"
