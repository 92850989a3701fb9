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
          - "<start> timer for <duration> [<named>]"
          - "<start> <duration> timer [<named>]"
          - "<start> timer <named> for <duration>"
          - "<start> {name} timer for <duration>"
          - "(set|start) <duration> timer [<named>]"
  CancelTimer:
    data:
      - sentences:
          - "(cancel|stop) [all] [the|my] timer[s]"
          - "(cancel|stop) <timer>"
  TellTimeLeft:
    data:
      - sentences:
          - "how (long|much time) is left [on <timer>]"
          - "how much longer [on <timer>]"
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
expansion_rules:
  start: "(set|start) (a|an)"
  named: "(called|named|for [the]) {name}"
  timer: "(the|my) [<duration>|{name}] timer"
  # "ninety seconds", "half an hour", "an hour and a half", "two hours and five minutes"
  duration: "({amount}|{words:amount}) ({unit};[and {fraction}]) [<minutes>] [<seconds>]"
  minutes: "[and] {amount:minutes} minute[s]"
  seconds: "[and] {amount:seconds} second[s]"
lists:
  amount:
    range: {from: 1, to: 1000, fractions: halves}
  words:
    values:
      - {in: "(a|an)", out: 1}
      - {in: "[a] half [a|an]", out: 0.5}
      - {in: "[a] quarter [of (a|an)]", out: 0.25}
      - {in: "three quarters of (a|an)", out: 0.75}
  fraction:
    values:
      - {in: "a half", out: 0.5}
      - {in: "a quarter", out: 0.25}
      - {in: "three quarters", out: 0.75}
  unit:
    values:
      - {in: "second[s]", out: second}
      - {in: "minute[s]", out: minute}
      - {in: "hour[s]", out: hour}
      - {in: "day[s]", out: day}
  name:
    wildcard: true
  state:
    values: ["on", "off"]
  room:
    values:
      - kitchen
      - bedroom
      - in: "(living room|lounge)"
        out: living room
skip_words: [please, can you]
