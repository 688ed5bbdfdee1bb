// Package deploy tests the deployment files, as far as that needs no container.
package deploy

import (
	"os"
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
	}
}

var composeNodes = []string{"incrd1", "incrd2", "incrd3"}
