// Vet type-checks packages and runs the analyzers of go vet on them. It reads
// their dependencies as source in one process, which takes far less time than
// go vet needs for a system whose packages are not in the build cache.
package main

import (
	"golang.org/x/tools/go/analysis/multichecker"
	"golang.org/x/tools/go/analysis/suite/vet"
)

func main() { multichecker.Main(vet.Suite...) }
