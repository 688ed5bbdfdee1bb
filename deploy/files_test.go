// Package deploy tests the deployment files, as far as that needs no container.
package deploy

import (
	"os"
	"regexp"
	"strconv"
	"testing"

	"go.yaml.in/yaml/v3"

	"github.com/incrd/incrd/internal/testing/testcluster"
)

func TestMain(m *testing.M) {
	defer testcluster.RemoveBuilds()
	m.Run()
}

func succeeds(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func contentOf(t *testing.T, path string) string {
	t.Helper()
	text, err := os.ReadFile(path)
	succeeds(t, err)
	return string(text)
}

// load decodes the first document of a file.
func load[T any](t *testing.T, path string) (value T) {
	t.Helper()
	succeeds(t, yaml.Unmarshal([]byte(contentOf(t, path)), &value))
	return value
}

type labelSelector struct {
	MatchLabels map[string]string `yaml:"matchLabels"`
}

type container struct {
	Args []string
	Env  []struct {
		Name, Value string
		ValueFrom   struct {
			FieldRef struct {
				FieldPath string `yaml:"fieldPath"`
			} `yaml:"fieldRef"`
		} `yaml:"valueFrom"`
	}
	ReadinessProbe struct {
		HTTPGet struct{ Path string } `yaml:"httpGet"`
	} `yaml:"readinessProbe"`
	Resources struct{ Requests, Limits map[string]string }
}

// A workload is a StatefulSet or a Job.
type workload struct {
	Spec struct {
		Replicas            int
		PodManagementPolicy string                `yaml:"podManagementPolicy"`
		UpdateStrategy      struct{ Type string } `yaml:"updateStrategy"`
		Template            struct {
			Metadata struct{ Labels map[string]string }
			Spec     struct{ Containers []container }
		}
	}
}

func (w workload) container() container { return w.Spec.Template.Spec.Containers[0] }

type composeFile struct {
	Services map[string]struct {
		Command, Profiles []string
		Environment       map[string]string
		Healthcheck       struct{ Test []string }
		MemReservation    string `yaml:"mem_reservation"`
		MemLimit          string `yaml:"mem_limit"`
	}
}

var composeNodes = []string{"incrd1", "incrd2", "incrd3"}

// mebibytes reads a size as Kubernetes or Compose writes it.
func mebibytes(t *testing.T, size string) int {
	t.Helper()
	parts := regexp.MustCompile(`^(\d+)(Mi|Gi|m|g)$`).FindStringSubmatch(size)
	if parts == nil {
		t.Fatalf("%q is not a size", size)
	}
	n, err := strconv.Atoi(parts[1])
	succeeds(t, err)
	return n * map[string]int{"Mi": 1, "m": 1, "Gi": 1024, "g": 1024}[parts[2]]
}

func TestNodesAskForEnoughMemory(t *testing.T) {
	const heapMiB, buffersMiB, mappedMiB = 512, 640, 860 // as in docs/deploy.md
	check := func(what, request, limit string) {
		if got := mebibytes(t, request); got < heapMiB+buffersMiB+mappedMiB || limit != "" && mebibytes(t, limit) < got {
			t.Errorf("%s asks for %s, with the limit %q", what, request, limit)
		}
	}
	resources := load[workload](t, "kubernetes/statefulset.yaml").container().Resources
	check("a pod", resources.Requests["memory"], resources.Limits["memory"])
	services := load[composeFile](t, "compose.yaml").Services
	for _, name := range composeNodes {
		check(name, services[name].MemReservation, services[name].MemLimit)
	}
}
