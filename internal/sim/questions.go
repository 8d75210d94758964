package sim

import (
	"hash/crc32"
	"math/rand/v2"
)

// Question is something about a real cloud that no source settles. The manual
// lists them. The simulator gives both answers, so a client must be safe with either.
type Question string

// Yes answers a question. The answer follows from the world's seed, and is no
// for the seeds 0 and 1, which the demo and most tests use.
func (c *Cluster) Yes(question Question) bool {
	w := c.World
	if answer, fixed := w.answers[question]; fixed {
		return answer
	}
	return w.seed > 1 && rand.NewPCG(w.seed, uint64(crc32.ChecksumIEEE([]byte(question)))).Uint64()&1 == 1
}

// Answer fixes the answer to a question.
func (w *World) Answer(question Question, yes bool) { w.Do(func() { w.answers[question] = yes }) }
