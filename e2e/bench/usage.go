package main

import (
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"time"
)

// tree returns the ids of the agent's process and of all below it.
func (p *process) tree() []int {
	children := map[int][]int{}
	for _, dir := range must(filepath.Glob("/proc/[0-9]*")) {
		pid := must(strconv.Atoi(filepath.Base(dir)))
		const parent = 4
		ppid := statField(pid, parent)
		children[ppid] = append(children[ppid], pid)
	}
	pids := []int{p.cmd.Process.Pid}
	for i := 0; i < len(pids); i++ {
		pids = append(pids, children[pids[i]]...)
	}
	return pids
}

// statField sums fields of /proc/PID/stat, numbered as in its manual. A process that is gone has zeros.
func statField(pid int, numbers ...int) (sum int) {
	stat, _ := os.ReadFile(fmt.Sprintf("/proc/%d/stat", pid))
	const first = 3 // after the name, which may hold spaces
	fields := strings.Fields(string(stat[strings.LastIndex(string(stat), ")")+1:]))
	for _, number := range numbers {
		if len(fields) > number-first {
			sum += must(strconv.Atoi(fields[number-first]))
		}
	}
	return sum
}

// cpu returns the time that the tree and its finished children have run, to a hundredth of a second.
func (p *process) cpu() (total time.Duration) {
	for _, pid := range p.tree() {
		total += time.Duration(statField(pid, 14, 15, 16, 17)) * 10 * time.Millisecond
	}
	return total
}

// pss returns the tree's memory in MiB, with each shared page divided among its users.
func (p *process) pss() (total float64) {
	for _, pid := range p.tree() {
		total += memory(pid, "smaps_rollup", "Pss")
	}
	return total
}

// peak returns the most memory that the agent's own process has had resident, in MiB.
func (p *process) peak() float64 { return memory(p.cmd.Process.Pid, "status", "VmHWM") }

// memory returns a field of a file in /proc/PID, in MiB. A process that is gone has none.
func memory(pid int, file, field string) float64 {
	text, _ := os.ReadFile(fmt.Sprintf("/proc/%d/%s", pid, file))
	_, rest, ok := strings.Cut(string(text), "\n"+field+":")
	if !ok {
		return 0
	}
	return must(strconv.ParseFloat(strings.Fields(rest)[0], 64)) / 1024
}

func killAll(pids []int) {
	for _, pid := range pids {
		if process, err := os.FindProcess(pid); err == nil {
			_ = process.Kill() // it may have just ended
			_ = process.Release()
		}
	}
}
