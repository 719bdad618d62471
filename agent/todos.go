package agent

import (
	"fmt"
	"slices"
	"strings"
)

type todosArgs struct {
	Todos []Todo `json:"todos"`
}

func planTodos(_ *Call, in todosArgs) (Step, error) {
	todos := append([]Todo{}, in.Todos...)
	for i, todo := range todos {
		todos[i].Status = Status(strings.ReplaceAll(strings.ToLower(string(todo.Status)), "-", "_"))
		if !slices.Contains([]Status{StatusPending, StatusRunning, StatusCompleted}, todos[i].Status) {
			return Step{}, fmt.Errorf("todo %d has the status %q; use pending, in_progress or completed", i+1, todo.Status)
		}
	}
	return internal(Label{Title: "Update the plan", Kind: KindPlan}, func() (Result, error) {
		done := countDone(todos)
		return Result{Text: fmt.Sprintf("Plan updated: %d of %d done.", done, len(todos)), todos: todos}, nil
	}), nil
}

func countDone(todos []Todo) int {
	done := 0
	for _, todo := range todos {
		if todo.Status == StatusCompleted {
			done++
		}
	}
	return done
}
