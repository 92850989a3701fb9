"""Print words as they settle, inside asyncio: from the microphone, or from a file if one is named."""

import asyncio
import sys

import speechseq


async def main() -> None:
    recognizer = await asyncio.to_thread(speechseq.load)
    async for event in recognizer.listen(sys.argv[1] if sys.argv[1:] else speechseq.Microphone()):
        if event.type == "commit":
            print(*(word.word for word in event.words), end=" ", flush=True)
    print()


asyncio.run(main())
