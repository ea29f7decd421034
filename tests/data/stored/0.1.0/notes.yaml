name: notes
inputs: {topic: {type: string}}
steps:
  - id: outline
    agent: {prompt: "Outline {{ inputs.topic }}"}
  - id: draft
    agent: {prompt: "Draft from {{ steps.outline.output }}"}
