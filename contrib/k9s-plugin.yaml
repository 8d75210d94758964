# Add this to k9s's plugins.yaml, which `k9s info` locates. Shift-W on a node then opens poolguard on its pool.
plugins:
  poolguard:
    shortCut: Shift-W
    description: Node pool
    scopes: [nodes]
    command: poolguard
    background: false
    args: [--context, $CONTEXT, --filter, $NAME]
