package model

// GitOps says how Argo CD or Flux manages the object behind a pool. The zero value means that neither is known to.
type GitOps struct {
	Tool string
	// SetsSize and UndoesFreeze are true only on evidence, so false does not mean safe.
	SetsSize, UndoesFreeze bool
	// Pause and Ignore are the tool's own ways to leave the object alone for a while, and one field for good.
	Pause, Ignore string
}

// FreezeRisk words what the tool does to a freeze, with its remedy, or returns "".
func (g GitOps) FreezeRisk() string {
	if g.Tool == "" {
		return ""
	}
	risk := g.Tool + " manages it, and may undo a freeze"
	if g.UndoesFreeze {
		risk = g.Tool + " sets the fields that a freeze changes, so its next sync undoes the freeze"
	}
	return risk + "; while it is frozen, " + g.Pause
}

// SizeRisk words what the tool does to the size of a pool that autoscales, with its remedy, or returns "".
func (g GitOps) SizeRisk() string {
	if !g.SetsSize {
		return ""
	}
	risk := g.Tool + " sets replicas beside the autoscaler's bounds, so its next sync resets the size"
	return risk + "; remove replicas from Git, or " + g.Ignore
}
