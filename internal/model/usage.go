package model

// Resources is an amount of CPU and memory.
type Resources struct{ MilliCPU, Memory int64 }

// Plus returns the sum.
func (r Resources) Plus(other Resources) Resources {
	return Resources{r.MilliCPU + other.MilliCPU, r.Memory + other.Memory}
}

// Minus returns the difference.
func (r Resources) Minus(other Resources) Resources {
	return Resources{r.MilliCPU - other.MilliCPU, r.Memory - other.Memory}
}

// Usage is how much of a node or a pool the pods on it request. It is not what they use.
type Usage struct {
	Allocatable, Requested Resources
	// Read means that the pods have been read, so Requested is known.
	Read bool
}

// CPU is the requested share of the CPU, in percent.
func (u Usage) CPU() Count { return u.percent(u.Requested.MilliCPU, u.Allocatable.MilliCPU) }

// Memory is the requested share of the memory, in percent.
func (u Usage) Memory() Count { return u.percent(u.Requested.Memory, u.Allocatable.Memory) }

// percent rounds down, as `kubectl describe node` does.
func (u Usage) percent(part, whole int64) Count {
	if !u.Read || whole <= 0 {
		return Count{}
	}
	return Known(int(100 * float64(part) / float64(whole)))
}

// PercentText is a percentage as tables show it.
func PercentText(percent Count) string {
	if !percent.IsKnown() {
		return "?"
	}
	return percent.String() + "%"
}

// UsageText is a percentage of the row's, or a dash if it has no node.
func (r *Row) UsageText(percent Count) string {
	if r.Nodes != nil && r.Live == Known(0) {
		return "-"
	}
	return PercentText(percent)
}

// NodePod is a pod on a node.
type NodePod struct {
	Name     string
	Workload Workload
	// Status is Ready, NotReady, Terminating or the pod's phase.
	Status   string
	Requests Resources
}
