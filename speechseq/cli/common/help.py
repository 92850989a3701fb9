"""`--help` in sections, with a command's everyday options first."""

from typing import Any

from typer.core import TyperCommand

# A command that is not here has so few options that one list will do.
EVERYDAY = {
    "transcribe": "--format --output --speakers --language --hotword --hotwords --plain --force",
    "listen": "--mic --input --json --language --hotword --pause --plain",
    "dictate": "--key --via --print --mic --language --hotword --replace --replacements --feedback",
    "wake": "--mic --input --sensitivity --then-transcribe --commands --run --config --json",
    "wake-enroll": "--recordings --output --force --mic",
    "align": "--format --output --force",
    "translate": "--model --format --ref --score --force",
    "serve": "--host --port --open --api-key --wake --language --model",
    "evaluate": "--report --output --json --limit --model --language --force",
    "train": "--data --output --minutes --steps --task --config",
}
# For the rest, in this order. An option that is named nowhere comes last.
SECTIONS = {
    "Audio": "--mic --input --track --channels --reopen",
    "Turns and commands": "--pause --eagerness --threshold --no-partials --activity --commands "
    "--follow-up --explain",
    "Telling a running dictate": "--toggle --start --stop --cancel --again",
    "Access": "--allow-host --allow-origin",
    "Home Assistant": "--wyoming --wyoming-host --wyoming-port --zeroconf --wyoming-punctuation "
    "--wyoming-partials",
    "Wake phrases": "--detector --config --sensitivity --pronounce --light --save-audio",
    "Learning your voice": "--adapt --adapt-file --adapt-reset",
    "Actions": "--webhook --header --on --timeout --deaf-during-action",
    "Speakers": "--speakers --speaker --speaker-model",
    "Subtitles": "--max-line-width --max-line-count --max-cue-seconds --max-cps",
    "Analysis": "--worst --normalizer --live --attribution --sweep --beams --alphas --alignment --attention",
    "Text": "--plain --fillers --task",
    "Vocabulary": "--hotword --hotwords --lm --lm-weight --word-bonus --non-word-cost",
    "Limits": "--max-upload --max-audio --max-idle --max-quiet --max-streams --max-files --max-connections "
    "--min-rate --max-stop",
    "Search": "--beam --nbest --alpha --temperature --seed --ctc-weight",
    "Model and hardware": "--model --ensemble --device --backend --threads --ray",
}
# Where the same flag means something else.
_OWN_SECTIONS = {"train": {"Model and hardware": "--model --seed --device --threads"}}


class SectionedCommand(TyperCommand):
    """Typer has sections only in its Rich layout, which is slow to import."""

    def format_options(self, ctx: Any, formatter: Any) -> None:
        if self.name not in EVERYDAY:
            super().format_options(ctx, formatter)
            return
        left = self.get_params(ctx)
        sections = {"Arguments": [given for given in left if given.param_type_name == "argument"]}
        left = [given for given in left if given not in sections["Arguments"]]
        listed = {"Everyday options": EVERYDAY[self.name]} | _OWN_SECTIONS.get(self.name, SECTIONS)
        for title, flags in listed.items():
            sections[title] = [option for flag in flags.split() for option in left if flag in option.opts]
            left = [option for option in left if option not in sections[title]]
        for title, parameters in (sections | {"Other options": left}).items():
            if rows := [row for parameter in parameters if (row := parameter.get_help_record(ctx))]:
                with formatter.section(title):
                    formatter.write_dl(rows)
