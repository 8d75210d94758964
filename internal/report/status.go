package report

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"strings"
	"time"

	"github.com/poolguard/poolguard/internal/model"
	"github.com/poolguard/poolguard/internal/textfile"
)

const (
	statusSchema     = 1
	largestFleetFile = 256 << 20
	mostZones        = 1000
)

// Status is the output of `status -o json`, and the input of `check --fleet`.
type Status struct {
	Schema  int            `json:"schema"`
	TakenAt time.Time      `json:"takenAt"`
	Sources []StatusSource `json:"sources"`
	Pools   []StatusPool   `json:"pools"`
}

// StatusSource is one source in a Status.
type StatusSource struct {
	Name  string      `json:"name"`
	Cloud model.Cloud `json:"cloud"`
	OK    bool        `json:"ok"`
	Error string      `json:"error"`
}

// StatusPool is one pool in a Status.
type StatusPool struct {
	Ref            string          `json:"ref"`
	ID             model.PoolID    `json:"id"`
	Source         string          `json:"source"`
	Cloud          model.Cloud     `json:"cloud"`
	Cluster        string          `json:"cluster"`
	ClusterID      model.ClusterID `json:"clusterId,omitempty"`
	ClusterVersion model.Version   `json:"clusterVersion,omitempty"`
	Region         string          `json:"region,omitempty"`
	Project        string          `json:"project,omitempty"`
	Name           string          `json:"name"`
	Version        model.Version   `json:"version"`
	Image          string          `json:"image,omitempty"`
	NewerImage     string          `json:"newerImage,omitempty"`
	State          model.State     `json:"state"`
	Autoscaling    model.Switch    `json:"autoscaling"`
	Frozen         bool            `json:"frozen"`
	ReadOnly       bool            `json:"readOnly"`
	Zones          int             `json:"zones"`
	Desired        model.Count     `json:"desired"`
	Min            model.Count     `json:"min"`
	Max            model.Count     `json:"max"`
	Live           model.Count     `json:"live"`
	Ready          model.Count     `json:"ready"`
	Cordoned       model.Count     `json:"cordoned"`
	PendingPods    model.Count     `json:"pendingPods"`
	TerraformCount model.Count     `json:"terraformCount,omitzero"`
	Surge          int             `json:"surge,omitempty"`
	Manager        string          `json:"manager,omitempty"`
	LabelID        string          `json:"labelId,omitempty"`
	Usage          *StatusUsage    `json:"usage,omitempty"`
	Karpenter      *StatusNodePool `json:"karpenter,omitempty"`
	Groups         []string        `json:"groups,omitempty"`
	Run            *StatusRun      `json:"run,omitempty"`
	Health         []model.Health  `json:"health"`
	DeclaredAt     *string         `json:"declaredAt"`
	Findings       []Finding       `json:"findings"`
}

// StatusUsage is how much of a pool its pods request. It is there only with --usage, and where the pods could be read.
type StatusUsage struct {
	CPUPercent          model.Count `json:"cpuPercent"`
	MemoryPercent       model.Count `json:"memoryPercent"`
	RequestedMilliCPU   int64       `json:"requestedMilliCpu"`
	AllocatableMilliCPU int64       `json:"allocatableMilliCpu"`
	RequestedMemory     int64       `json:"requestedMemoryBytes"`
	AllocatableMemory   int64       `json:"allocatableMemoryBytes"`
}

// StatusNodePool is what only a NodePool has. Its counts are null where the NodeClaims cannot be listed.
type StatusNodePool struct {
	Limits   []model.Limit `json:"limits"`
	Drifted  model.Count   `json:"drifted"`
	Starting model.Count   `json:"starting"`
	Spot     model.Count   `json:"spot"`
	Blocks   model.Blocks  `json:"blocks"`
}

// StatusRun is the unfinished run that keeps a pool frozen.
type StatusRun struct {
	ID       string            `json:"id"`
	Phase    model.Phase       `json:"phase"`
	Operator string            `json:"operator"`
	Reason   string            `json:"reason,omitempty"`
	Since    time.Time         `json:"since"`
	Target   model.Target      `json:"target,omitzero"`
	Hold     int               `json:"hold"`
	Saved    model.SavedBounds `json:"savedBounds"`
	Quiet    bool              `json:"quiet"`
	Purpose  string            `json:"purpose,omitempty"`
}

// StatusOf builds the JSON form of one poll.
func StatusOf(takenAt time.Time, sources []model.SourceStatus, rows []*model.Row) Status {
	status := Status{Schema: statusSchema, TakenAt: takenAt.UTC().Truncate(time.Second), Sources: []StatusSource{}, Pools: []StatusPool{}}
	for _, source := range sources {
		status.Sources = append(status.Sources, StatusSource{Name: source.Name, Cloud: source.Cloud, OK: source.OK(), Error: source.Error})
	}
	for _, row := range rows {
		status.Pools = append(status.Pools, statusPoolOf(row))
	}
	return status
}

func statusPoolOf(row *model.Row) StatusPool {
	pool := StatusPool{
		Ref: row.Ref, ID: row.ID, Source: row.Source, Cloud: row.Cloud, Name: row.Name,
		Cluster: row.Cluster.Name, ClusterID: row.Cluster.ID, ClusterVersion: row.Cluster.Version,
		Region: row.Cluster.Region, Project: row.Cluster.Project,
		Version: row.Version, Image: row.Image, NewerImage: row.NewerImage, State: row.State,
		Autoscaling: row.Autoscaling, Frozen: row.Frozen, ReadOnly: row.ReadOnly != "", Zones: row.ZoneCount(),
		Desired: row.Desired, Min: row.Min, Max: row.Max, Live: row.Live, Ready: row.Ready, Groups: row.Groups,
		Cordoned: row.Cordoned(), Surge: row.Surge, Manager: row.Manager, LabelID: row.LabelID,
		Health: append([]model.Health{}, row.Health...), Findings: FindingsOf(row.Findings),
	}
	if row.PendingRead {
		pool.PendingPods = model.Known(len(row.Pending))
	}
	if row.TerraformCount != row.Desired {
		pool.TerraformCount = row.TerraformCount
	}
	if facts := row.Karpenter; facts != nil {
		limits := append([]model.Limit{}, facts.Limits...)
		pool.Karpenter = &StatusNodePool{
			Limits: limits, Drifted: facts.Drifted, Starting: facts.Starting, Spot: facts.Spot, Blocks: facts.Blocks,
		}
	}
	if usage := row.Usage; usage.Read {
		pool.Usage = &StatusUsage{
			CPUPercent: usage.CPU(), RequestedMilliCPU: usage.Requested.MilliCPU, AllocatableMilliCPU: usage.Allocatable.MilliCPU,
			MemoryPercent: usage.Memory(), RequestedMemory: usage.Requested.Memory, AllocatableMemory: usage.Allocatable.Memory,
		}
	}
	if row.Declared() {
		pool.DeclaredAt = new(row.DeclaredAt.String())
	}
	if run := row.Run; run != nil && run.Damaged == "" {
		pool.Run = &StatusRun{
			ID: run.Run, Phase: run.Phase, Operator: run.Operator, Reason: run.Reason, Since: run.Since.UTC(),
			Target: run.Target, Hold: run.Size, Saved: run.Saved, Quiet: run.Quiet, Purpose: run.Purpose,
		}
	}
	return pool
}

// ReadFleet reads a saved Status. It returns the pools, with an id and a ref
// made up where the file has none, and the sources that the file lists.
func ReadFleet(from io.Reader) ([]model.Pool, []StatusSource, error) {
	text, err := io.ReadAll(io.LimitReader(from, largestFleetFile+1))
	if err != nil {
		return nil, nil, err
	}
	if len(text) > largestFleetFile {
		return nil, nil, errors.New("larger than the limit of 256 MiB")
	}
	text, err = textfile.Decode(text)
	if err != nil {
		return nil, nil, err
	}
	var status Status
	if err := json.Unmarshal(text, &status); err != nil {
		return nil, nil, fmt.Errorf("%w; expected the output of `"+model.Program+" status -o json`", jsonMistake(text, err))
	}
	if status.Schema > statusSchema {
		return nil, nil, fmt.Errorf("schema %d is newer than this poolguard reads; upgrade poolguard", status.Schema)
	}
	if status.Pools == nil {
		return nil, nil, errors.New(`no "pools" list; expected the output of ` + "`" + model.Program + " status -o json`")
	}
	pools := make([]model.Pool, len(status.Pools))
	for i, saved := range status.Pools {
		if saved.Cloud == "" || saved.Cluster == "" || saved.Name == "" {
			return nil, nil, fmt.Errorf(`pools[%d] needs "cloud", "cluster" and "name"`, i)
		}
		if saved.Zones < 0 || saved.Zones > mostZones {
			return nil, nil, fmt.Errorf(`pools[%d]: "zones" must be from 1 to %d`, i, mostZones)
		}
		pools[i] = saved.pool()
	}
	return pools, status.Sources, nil
}

func jsonMistake(text []byte, err error) error {
	line := func(offset int64) int { return 1 + bytes.Count(text[:min(int(offset), len(text))], []byte("\n")) }
	if syntax, ok := errors.AsType[*json.SyntaxError](err); ok {
		return fmt.Errorf("line %d: %w", line(syntax.Offset), err)
	}
	if kind, ok := errors.AsType[*json.UnmarshalTypeError](err); ok {
		return fmt.Errorf("line %d: %s cannot be a JSON %s", line(kind.Offset), cmp.Or(kind.Field, "the file"), kind.Value)
	}
	return err
}

func (p StatusPool) pool() model.Pool {
	p.Cloud = model.Cloud(strings.ToLower(string(p.Cloud)))
	source := cmp.Or(p.Source, string(p.Cloud))
	ref := cmp.Or(p.Ref, source+"/"+p.Cluster+"/"+p.Name)
	if p.Autoscaling == model.SwitchUnknown && p.Min.Below(p.Max) {
		p.Autoscaling = model.On
	}
	pool := model.Pool{
		ID: cmp.Or(p.ID, model.PoolID(ref)), Source: source, Cloud: p.Cloud, Name: p.Name, Ref: ref,
		Cluster: model.Cluster{ID: p.ClusterID, Name: p.Cluster, Region: p.Region, Project: p.Project, Version: p.ClusterVersion},
		Version: p.Version, Image: p.Image, State: p.State, Autoscaling: p.Autoscaling, Frozen: p.Frozen,
		Size:  model.Size{Desired: p.Desired, Min: p.Min, Max: p.Max, Live: p.Live, Ready: p.Ready},
		Zones: make([]model.Zone, p.Zones), TerraformCount: p.TerraformCount, Groups: p.Groups,
		Surge: max(p.Surge, 0), Manager: p.Manager, LabelID: p.LabelID,
	}
	if p.ReadOnly {
		pool.ReadOnly = "the saved fleet says so"
	}
	if p.Run != nil {
		pool.FrozenSize, pool.WasFixed = p.Run.Hold, p.Run.Saved.Pinned()
		pool.Held = "it is in an open run"
	}
	return pool
}
