// Where a job's fragments go in its graph, in columns and rows. Nothing here draws.

/**
 * Returns nodes, edges and groups. A node is one column to the right of its furthest input or, if it
 * has none, one to the left of its nearest output. Each no_shuffle group takes a rectangle of its
 * own, so that a frame around it holds nothing else.
 */
export function arrange(job) {
  const nodes = new Map(job.fragments.map((fragment) => [fragment.name, { name: fragment.name, fragment, inputs: [] }]));
  const edges = job.edges.map(({ from, to, type }) => {
    if (!nodes.has(from)) nodes.set(from, { name: from, inputs: [] }); // it is another job's
    nodes.get(to).inputs.push(nodes.get(from));
    return { from: nodes.get(from), to: nodes.get(to), type };
  });
  const columnOf = (node) => (node.column ??= Math.max(-1, ...node.inputs.map(columnOf)) + 1);
  nodes.forEach(columnOf);
  for (const [node, outputs] of Map.groupBy(edges, (edge) => edge.from)) {
    if (node.inputs.length === 0) node.column = Math.min(...outputs.map((edge) => edge.to.column)) - 1;
  }

  const groups = groupsOf([...nodes.values()], edges).sort((a, b) => a.left - b.left);
  const placed = [];
  for (const group of groups) {
    place(group, placed);
    placed.push(group);
  }
  return { nodes: [...nodes.values()], edges, groups };
}

// Groups follow the edges, not group_root_id, which a job that is being created lacks.
function groupsOf(nodes, edges) {
  const partner = new Map();
  const rootOf = (node) => (partner.has(node) ? rootOf(partner.get(node)) : node);
  for (const { from, to, type } of edges) {
    if (type === 'EDGE_TYPE_NO_SHUFFLE' && rootOf(from) !== rootOf(to)) partner.set(rootOf(to), rootOf(from));
  }
  return [...Map.groupBy(nodes, rootOf).values()].map((members) => {
    const columns = Map.groupBy(members, (node) => node.column);
    const stacks = [...columns.values()];
    return {
      members, stacks,
      left: Math.min(...columns.keys()), right: Math.max(...columns.keys()),
      height: Math.max(...stacks.map((stack) => stack.length)),
    };
  });
}

// A group goes level with its highest input, or as little below that as there is room.
function place(group, placed) {
  const inputRows = group.members.flatMap((node) => node.inputs).map((input) => input.row).filter((row) => row !== undefined);
  const rivals = placed.filter((other) => other.left <= group.right && group.left <= other.right).sort((a, b) => a.top - b.top);
  group.top = inputRows.length > 0 ? Math.min(...inputRows) : 0;
  for (const other of rivals) {
    if (other.top < group.top + group.height) group.top = Math.max(group.top, other.top + other.height);
  }
  for (const stack of group.stacks) stack.forEach((node, i) => (node.row = group.top + i));
}
