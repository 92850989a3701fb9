// Runs on the audio thread: the microphone as blocks of 16-bit PCM.
registerProcessor("capture", class extends AudioWorkletProcessor {
  constructor({ processorOptions }) {
    super();
    this.block = new Int16Array(processorOptions.blockSamples);
    this.filled = 0;
    this.isWanted = true;
    this.port.onmessage = () => (this.isWanted = false);
  }

  process([[samples = []]]) {
    for (const sample of samples) {
      this.block[this.filled++] = Math.round(Math.max(-1, Math.min(1, sample)) * 32767);
      if (this.filled === this.block.length) {
        this.port.postMessage(this.block);
        this.filled = 0;
      }
    }
    return this.isWanted;
  }
});
