# Sentences for streaming/assistant.py, in Home Assistant's format.
language: en
intents:
  SwitchLights:
    data:
      - sentences:
          - "(turn|switch) ({state};[the] {room} light[s])"
  StartTimer:
    data:
      - sentences:
          - "(set|start) a timer for {amount} {unit}"
          - "(set|start) a {amount} {unit} timer"
  CancelTimer:
    data:
      - sentences:
          - "(cancel|stop) [the|my] timer[s]"
  TellTime:
    data:
      - sentences:
          - "what time is it"
          - "(what's|what is) the time"
  Stop:
    data:
      - sentences:
          - "stop"
          - "never mind"
lists:
  amount:
    range: {from: 1, to: 90}
  state:
    values: ["on", "off"]
  room:
    values:
      - kitchen
      - bedroom
      - in: "(living room|lounge)"
        out: living room
  unit:
    values:
      - in: "second[s]"
        out: second
      - in: "minute[s]"
        out: minute
skip_words: [please, can you]
