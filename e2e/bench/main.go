// Command bench times ACP agents against a scripted model, checks that they did the work, and
// prints a Markdown table. It runs on Linux. docs/performance.md has its figures.
//
//	go run ./e2e/bench [-postgres URL] [-peers DIR] [-only NAME,...] [-scale | -soak DURATION]
package main

import (
	"cmp"
	"errors"
	"flag"
	"fmt"
	"log"
	"os"
	"os/exec"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"
	"time"

	"cairn/e2e/fakemodel"
)

type options struct {
	cairn, extended, api, postgres, peers, only, cases string
	scale, quick                                       bool
	rounds                                             int
	soak                                               time.Duration
}

func main() {
	var o options
	flag.StringVar(&o.cairn, "cairn", "", "measure this `binary` instead of building one")
	flag.StringVar(&o.extended, "extended", "", "likewise, a `binary` of e2e/bench/extended")
	flag.StringVar(&o.api, "api", string(fakemodel.Chat), "cairn's `provider`: openai-chat, openai or anthropic")
	flag.StringVar(&o.postgres, "postgres", "", "also measure cairn on the empty database at this `URL`")
	flag.StringVar(&o.peers, "peers", "", "also measure the agents that install-peers.sh put in this `folder`")
	flag.StringVar(&o.only, "only", "", "measure only the agents with these `names`, separated by commas")
	flag.StringVar(&o.cases, "run", "", "run only the cases that match this `pattern`")
	flag.IntVar(&o.rounds, "rounds", 1, "run the side-by-side cases this many `times`, and print the medians")
	flag.BoolVar(&o.scale, "scale", false, "run the large cases, on cairn alone")
	flag.DurationVar(&o.soak, "soak", 0, "do mixed work for this `long`, on both databases at once, and look for leaks")
	flag.BoolVar(&o.quick, "quick", false, "shrink the cases, to see that they work")
	flag.Parse()
	log.SetFlags(log.Ltime)

	const isolated = "CAIRN_BENCH_ISOLATED"
	if o.peers != "" && os.Getenv(isolated) == "" {
		// Other agents get no network but loopback, and none of their processes outlives the run.
		self, err := os.Executable()
		exitOn(err)
		cmd := exec.Command("bwrap", slices.Concat([]string{
			"--dev-bind", "/", "/", "--unshare-net", "--unshare-pid", "--proc", "/proc", "--die-with-parent",
			"--setenv", isolated, "1", self,
		}, os.Args[1:])...)
		cmd.Stdout, cmd.Stderr = os.Stdout, os.Stderr
		exitOn(cmd.Run())
		return
	}
	results, err := run(o)
	fmt.Print(results)
	exitOn(err)
}

func exitOn(err error) {
	if err != nil {
		log.Fatal(err)
	}
}

// run measures every chosen agent. A case that fails leaves its remaining cells empty.
func run(o options) (*results, error) {
	results := &results{}
	root, err := os.MkdirTemp("", "cairn-bench-")
	if err != nil {
		return results, err
	}
	defer os.RemoveAll(root)

	var agents []agent
	var chosen *regexp.Regexp
	if err := attempt(func() { agents, chosen = o.agents(root), must(regexp.Compile(o.cases)) }); err != nil {
		return results, err
	}
	cases, n := slices.Repeat(standardCases, max(1, o.rounds)), fullSize
	if o.quick {
		n = quickSize
	}
	if o.scale {
		cases = scaleCases
	}
	if n.soak = o.soak; o.soak > 0 {
		cases = []benchCase{{"soak", soak, heading{"Mixed work for " + o.soak.String(), ""}}}
	}
	failures := make([]error, len(agents))
	for _, c := range cases {
		if !chosen.MatchString(c.name) {
			continue
		}
		var running sync.WaitGroup
		for i, a := range agents {
			running.Go(func() { failures[i] = errors.Join(failures[i], c.measure(a, root, n, results)) })
			if o.soak == 0 { // what is timed runs alone
				running.Wait()
			}
		}
		running.Wait()
	}
	return results, errors.Join(failures...)
}

func (c benchCase) measure(a agent, root string, n sizes, results *results) error {
	log.Printf("%s: %s", c.name, a.name)
	err := attempt(func() {
		b := newBench(a, root, n, results)
		defer b.close()
		b.heading = c.heading
		c.run(b)
	})
	if err != nil {
		log.Print(err)
		return fmt.Errorf("%s failed in the case %q", a.name, c.name)
	}
	return nil
}

func (o options) agents(root string) []agent {
	builder := func(given, program string) func() string {
		return sync.OnceValue(func() string {
			binary := must(filepath.Abs(cmp.Or(given, filepath.Join(root, path.Base(program)))))
			if given == "" {
				command("", "env", "CGO_ENABLED=0", "go", "build", "-buildvcs=false", "-ldflags=-s -w", "-o", binary+".new", program)
				// As a package would: Linux maps a file that is fresh from the linker in larger pieces.
				command("", "install", binary+".new", binary)
			}
			return binary
		})
	}
	binary, extended := builder(o.cairn, "cairn/cmd/cairn")(), builder(o.extended, "cairn/e2e/bench/extended")
	all := []agent{cairn(binary, fakemodel.API(o.api), "")}
	if o.postgres != "" {
		all = append(all, cairn(binary, fakemodel.API(o.api), o.postgres))
	}
	for i := range all {
		all[i].extended = extended
	}
	if o.peers != "" && !o.scale {
		all = append(all, peers(must(filepath.Abs(o.peers)))...)
	}
	return slices.DeleteFunc(all, func(a agent) bool {
		return o.only != "" && !slices.Contains(strings.Split(o.only, ","), a.name)
	})
}
