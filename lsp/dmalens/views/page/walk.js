// The arithmetic of a strided walk, from step to element and back, without listing its steps.

const MOST_PROBES = 400;

export class Walk {
  /** Each dimension has a `size` and a `stride`, outermost first. Those of stride 0 only repeat the others. */
  constructor({ offset, dimensions, steps }) {
    let weight = 1;
    this.dimensions = dimensions.toReversed().map((dimension) => {
      weight *= dimension.size;
      return { ...dimension, weight: weight / dimension.size };
    });
    this.offset = offset;
    this.steps = steps;
    this.moving = this.dimensions.filter(({ size, stride }) => size > 1 && stride !== 0);
    this.moving.sort((a, b) => Math.abs(b.stride) - Math.abs(a.stride));
    this.distinctSteps = this.moving.reduce((product, { size }) => product * size, 1);
    // How far below and above its start each level reaches, with those after it.
    this.reach = [[0, 0]];
    for (const { size, stride } of this.moving.toReversed()) {
      const [below, above] = this.reach[0];
      this.reach.unshift([below + Math.min((size - 1) * stride, 0), above + Math.max((size - 1) * stride, 0)]);
    }
  }

  elementAt(step) {
    let at = this.offset;
    for (const { size, stride, weight } of this.dimensions) at += (Math.floor(step / weight) % size) * stride;
    return at;
  }

  /** Up to `most` steps that visit an element from `first` to `last`, leaving out mere repeats. */
  stepsAt(first, last, most) {
    const found = [];
    let probes = MOST_PROBES;
    const search = (level, at, step) => {
      const [below, above] = this.reach[level];
      if (at + above < first || at + below > last || step >= this.steps) return;
      if (level === this.moving.length) {
        found.push(step);
        return;
      }
      const { size, stride, weight } = this.moving[level];
      const [near, far] = [
        (first - at - this.reach[level + 1][1]) / stride,
        (last - at - this.reach[level + 1][0]) / stride,
      ];
      const end = Math.min(Math.floor(Math.max(near, far)), size - 1);
      for (
        let index = Math.max(Math.ceil(Math.min(near, far)), 0);
        index <= end && found.length < most && probes-- > 0;
        index++
      ) {
        search(level + 1, at + index * stride, step + index * weight);
      }
    };
    search(0, this.offset, 0);
    return found.sort((a, b) => a - b);
  }

  /** Every step that is no mere repeat, or if those are more than `most`, that many spread over all dimensions. */
  sample(most) {
    const count = Math.min(this.distinctSteps, most);
    const steps = new Float64Array(count);
    const golden = (Math.sqrt(5) - 1) / 2;
    for (let index = 0; index < count; index++) {
      let rest =
        count < this.distinctSteps
          ? Math.floor(((index + ((index * golden) % 1)) / count) * this.distinctSteps)
          : index;
      for (let level = this.moving.length - 1; level >= 0; level--) {
        const { size, weight } = this.moving[level];
        steps[index] += (rest % size) * weight;
        rest = Math.floor(rest / size);
      }
    }
    const taken = steps.filter((step) => step < this.steps);
    return { steps: taken, elements: taken.map((step) => this.elementAt(step)) };
  }
}
