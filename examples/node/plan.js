// A job between two changes, as one worker sees it.
export class Plan {
  constructor(me, before, prepare) {
    this.me = me;
    this.stop = prepare.stop;
    this.edges = prepare.edges;
    this.fragments = before?.fragments ?? prepare.fragments;
    this.layouts = new Map(before?.layouts);
    for (const layout of prepare.layouts) this.layouts.set(layout.fragmentId, layout);
  }

  // hosted returns the fragments with actors here, and the vnodes of each actor.
  hosted() {
    if (this.stop) return [];
    return this.fragments.map(({ id }) => ({ id, actors: this.#actors(this.layouts.get(id)) })).filter(f => f.actors.length > 0);
  }

  #actors({ actorIds, workerIds, runLengths, runActors }) {
    const actors = actorIds.map(id => ({ id, vnodes: [] }));
    let first = 0;
    runLengths.forEach((length, run) => {
      actors[runActors[run]].vnodes.push({ first, last: first + length - 1 });
      first += length;
    });
    return actors.filter((_, i) => workerIds[i] === this.me);
  }

  // inputs and outputs return a fragment's links: one for each edge and worker at its far end.
  inputs(id) {
    return this.edges.filter(edge => edge.toFragmentId === id)
      .flatMap(edge => this.#workers(edge, edge.fromFragmentId).map(from => ({ edge, from, to: this.me })));
  }

  outputs(id) {
    return this.edges.filter(edge => edge.fromFragmentId === id)
      .flatMap(edge => this.#workers(edge, edge.toFragmentId).map(to => ({ edge, from: this.me, to })));
  }

  #workers(edge, farEnd) {
    return edge.type === 'EDGE_TYPE_NO_SHUFFLE' ? [this.me] : [...new Set(this.layouts.get(farEnd).workerIds)];
  }
}
