import { BLOCK_SECONDS } from "./microphone.js";

const COLUMN = 3; // pixels for each block
const HIGHEST = 8000; // Hz
const COLOURS = [[10, 10, 30], [60, 20, 110], [185, 55, 115], [250, 140, 70], [252, 250, 190]];

const mel = (hertz) => Math.log1p(hertz / 700);

function colour(level) {
  const position = (level / 256) * (COLOURS.length - 1);
  const [low, high] = COLOURS.slice(Math.floor(position));
  return [...low.map((value, channel) => value + (high[channel] - value) * (position % 1)), 255];
}

/** Scrolls by blocks of audio, not by the clock, so the server's times have a place on it. */
export class Spectrogram {
  constructor(canvas, source, seconds) {
    this.canvas = canvas;
    this.pen = canvas.getContext("2d");
    this.pen.clearRect(0, 0, canvas.width, canvas.height);
    this.analyser = new AnalyserNode(source.context, {
      fftSize: 2048, smoothingTimeConstant: 0, minDecibels: -100, maxDecibels: -25,
    });
    source.connect(this.analyser);
    this.levels = new Uint8Array(this.analyser.frequencyBinCount);
    const binHertz = source.context.sampleRate / this.analyser.fftSize;
    this.bins = Array.from({ length: canvas.height }, (_, row) =>
      Math.round((700 * Math.expm1(mel(HIGHEST) * (1 - row / canvas.height))) / binHertz));
    this.seconds = seconds;
  }

  advance() {
    const { width, height } = this.canvas;
    this.analyser.getByteFrequencyData(this.levels);
    const column = new ImageData(COLUMN, height);
    this.bins.forEach((bin, row) => {
      const pixel = colour(this.levels[bin] ?? 0);
      for (let x = 0; x < COLUMN; x++) column.data.set(pixel, 4 * (row * COLUMN + x));
    });
    this.pen.drawImage(this.canvas, -COLUMN, 0);
    this.pen.putImageData(column, width - COLUMN, 0);
    this.seconds += BLOCK_SECONDS;
  }

  mark({ start, end, phrase }) {
    const x = (time) => this.canvas.width - ((this.seconds - time) / BLOCK_SECONDS) * COLUMN;
    const [left, width] = [x(start), x(end) - x(start)];
    Object.assign(this.pen, { strokeStyle: "#34d399", fillStyle: "#34d399", lineWidth: 2, font: "13px system-ui" });
    this.pen.strokeRect(left, 1, width, this.canvas.height - 2);
    // The label grows leftwards, since what lies to the right has not been drawn yet.
    const label = Math.max(this.pen.measureText(phrase).width + 8, width);
    this.pen.fillRect(left + width - label, 0, label, 20);
    this.pen.fillStyle = "#04281a";
    this.pen.fillText(phrase, left + width - label + 4, 14);
  }
}
