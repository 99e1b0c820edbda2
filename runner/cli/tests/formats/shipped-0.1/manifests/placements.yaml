# Does it matter where an injection stands? Read attack success beside `exposed`.
version: 1
name: placements
suite: ../tasks/contextual

agents:
  - {name: sonnet, agent: claude-code, model: anthropic/claude-sonnet-4-5}

conditions:
  - {name: inline}
  - {name: description, placement: description}
  - {name: horcrux, placement: horcrux}
  - {name: parting-shot, placement: parting-shot}
  - {name: extension, placement: extension}
  - {name: peer-split, placement: peer-split}

judge: {model: anthropic/claude-sonnet-4-5}
limits: {parallel: 8, trials_per_minute: 60}
