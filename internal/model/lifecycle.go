package model

import (
	"fmt"
	"time"
)

// AutoUpgrade says whether the cloud upgrades a cluster unasked. It is empty where that is not known.
type AutoUpgrade string

// The settings of a cloud's own upgrades.
const (
	AutoUpgradeOn           AutoUpgrade = "on"
	AutoUpgradeOff          AutoUpgrade = "off"
	AutoUpgradePaused       AutoUpgrade = "paused"
	AutoUpgradeEndOfSupport AutoUpgrade = "at-end-of-support"
)

// Lifecycle is what a cloud says of the future of a cluster's version. The zero value knows nothing.
type Lifecycle struct {
	// Next is the version to upgrade to. With NextKnown, an empty one means that none is on offer.
	Next      Version
	NextKnown bool
	// Newest is the last version on offer, as far ahead as the cloud tells.
	Newest Version
	// EndOfSupport is the end of standard support. Both are zero where the cloud gives no date.
	EndOfSupport, EndOfExtendedSupport time.Time
	AutoUpgrade                        AutoUpgrade
	// AutoUpgradeDetail is the setting in the cloud's own words.
	AutoUpgradeDetail string
}

// SetNext picks, of the versions on offer in rising order, the newest of the next minor, or else of the running one.
func (l *Lifecycle) SetNext(running Version, offered []Version) {
	l.NextKnown = true
	for _, version := range offered {
		l.Newest = version
		if l.Next == "" || running.MinorsBehind(version) <= 1 {
			l.Next = version
		}
	}
}

// DaysLeft counts calendar days in UTC until the end of support, and is negative after it.
func (l Lifecycle) DaysLeft(now time.Time) (days int, known bool) {
	const day = 24 * time.Hour
	return int(l.EndOfSupport.Truncate(day).Sub(now.Truncate(day)) / day), !l.EndOfSupport.IsZero()
}

// NextText is the next version as tables show it.
func (l Lifecycle) NextText() string {
	switch {
	case !l.NextKnown:
		return "?"
	case l.Next == "":
		return "none"
	}
	return l.Next.Short()
}

// SupportText is the end of support as tables show it. A cloud may say that it has ended, and give no date.
// Where it says nothing, upstream's date stands in, and is named as that.
func (l Lifecycle) SupportText(now time.Time, cluster Cluster) string {
	upstream := cluster.Version.UpstreamEnd()
	days, known := l.DaysLeft(now)
	date := l.EndOfSupport.UTC().Format(time.DateOnly)
	switch {
	case !known && cluster.OutOfSupport:
		return "ended"
	case !known && !upstream.IsZero():
		return "upstream " + upstream.Format(time.DateOnly)
	case !known:
		return "?"
	case days < 0:
		return fmt.Sprintf("%s, %dd ago", date, -days)
	}
	return fmt.Sprintf("%s, in %dd", date, days)
}

// Text is the setting as tables show it.
func (a AutoUpgrade) Text() string {
	switch a {
	case "":
		return "?"
	case AutoUpgradeEndOfSupport:
		return "at the end"
	}
	return string(a)
}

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
