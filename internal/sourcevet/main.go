// Sourcevet runs the analyzers of go vet on source alone. For another GOOS, go vet
// would first compile every dependency, which takes several times as long.
package main

import (
	"golang.org/x/tools/go/analysis/multichecker"
	"golang.org/x/tools/go/analysis/suite/vet"
)

func main() { multichecker.Main(vet.Suite...) }
