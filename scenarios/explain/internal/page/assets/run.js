// One run: its rows, and the state of the cluster at any of them.

class Run {
  constructor(layout) {
    Object.assign(this, layout);
    this.length = this.rows.event.length;
    for (const column of [this.rows.event, this.rows.micros, this.rows.changes]) {
      for (let row = 1; row < this.length; row++) column[row] += column[row - 1];
    }
    this.told = new Map(this.story.map((line) => [line.row, line.text]));
    this.causes = new Map(this.story.filter((line) => line.cause).map((line, i) => [line.row, i + 1]));

    const { panels, cells, changes } = this.state;
    this.shown = panels.map(() => new Map()); // each panel's cells, and the change that last set each
    this.made = 0;
    this.earlier = new Int32Array(changes.length); // the change that each one overrides, or -1
    const latest = new Int32Array(cells.length).fill(-1);
    changes.forEach(([cell], i) => {
      this.earlier[i] = latest[cell];
      latest[cell] = i;
    });
    this.sections = Map.groupBy(panels.keys(), (i) => `${panels[i].store} ${panels[i].section}`);
  }

  kind(row) {
    return this.texts[this.rows.kind[row]];
  }

  text(row) {
    const [from, text] = [this.lanes[this.rows.from[row]], this.texts[this.rows.text[row]]];
    return from ? `${from} → ${this.lane(row)}: ${text}` : text;
  }

  // The event at which a row's message was sent.
  sent(row) {
    return this.rows.event[row] - this.rows.flight[row];
  }

  lane(row) {
    return this.lanes[this.rows.lane[row]];
  }

  // Makes or undoes changes until the state is that just after a row.
  seek(row) {
    const { cells, changes } = this.state;
    const put = (cell, change) => {
      const panel = this.shown[cells[cell][0]];
      if (change < 0 || changes[change][1] === 0) panel.delete(cell);
      else panel.set(cell, change);
    };
    for (const goal = this.rows.changes[row]; this.made !== goal; ) {
      if (this.made < goal) put(changes[this.made][0], this.made++);
      else put(changes[--this.made][0], this.earlier[this.made]);
    }
  }

  describe(change) {
    const [cell, value] = this.state.changes[change];
    const [panel, key, order] = this.state.cells[cell];
    const [text, mark] = this.state.values[value];
    return { change, order, ...this.state.panels[panel], key: this.texts[key], text: this.texts[text], mark: this.texts[mark] };
  }

  // The cells of a store's section, or only those of one key. Where there are more than most, it gives the latest changed.
  cells(store, section, key = "", most = Infinity, region = undefined) {
    const found = [];
    for (const panel of this.sections.get(`${store} ${section}`) ?? []) {
      if (region !== undefined && this.state.panels[panel].region !== region) continue;
      for (const [cell, change] of this.shown[panel]) {
        if (!key || this.texts[this.state.cells[cell][1]] === key) found.push(change);
      }
    }
    const latest = Int32Array.from(found).sort().slice(Math.max(0, found.length - most));
    return { total: found.length, cells: Array.from(latest, (change) => this.describe(change)) };
  }

  // The cells that were there before change since, and are not now.
  removed(since) {
    const gone = [];
    for (let i = Math.max(since, this.made - 500); i < this.made; i++) {
      const [cell, value] = this.state.changes[i];
      let before = this.earlier[i];
      while (before >= since) before = this.earlier[before];
      const absent = value === 0 && !this.shown[this.state.cells[cell][0]].has(cell);
      if (absent && before >= 0 && this.state.changes[before][1] !== 0 && !gone.includes(before)) gone.push(before);
    }
    return gone.map((change) => ({ ...this.describe(change), gone: true }));
  }
}
