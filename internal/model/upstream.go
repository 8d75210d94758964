package model

import "time"

// upstreamEnds are the days on which the Kubernetes project stops patching each minor version, from kubernetes.io/releases.
var upstreamEnds = map[Version]string{
	"1.19": "2021-10-28", "1.20": "2022-02-28", "1.21": "2022-06-28", "1.22": "2022-10-28", "1.23": "2023-02-28",
	"1.24": "2023-07-28", "1.25": "2023-10-28", "1.26": "2024-02-28", "1.27": "2024-07-16", "1.28": "2024-10-22",
	"1.29": "2025-02-28", "1.30": "2025-07-15", "1.31": "2025-11-11", "1.32": "2026-02-28", "1.33": "2026-06-28",
	"1.34": "2026-10-27", "1.35": "2027-02-28", "1.36": "2027-06-28", "1.37": "2027-10-28",
}

// UpstreamEnd is a version's end of life in the Kubernetes project, or zero if that is not known. A cloud may support it for longer.
func (v Version) UpstreamEnd() time.Time {
	end, _ := time.Parse(time.DateOnly, upstreamEnds[v.Minor()]) // a version that is not listed gives zero
	return end
}
