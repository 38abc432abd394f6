package gkepoolmigration

import "testing"

func FuzzParsePool(f *testing.F) {
	f.Add("projects/p/locations/us-east1/clusters/c/nodePools/web")
	f.Add("https://container.googleapis.com/v1/projects/p/zones/us-east1-b/clusters/c/nodePools/Web/")
	f.Fuzz(func(t *testing.T, text string) {
		id, err := parsePool(text)
		if err != nil {
			return
		}
		if again, err := parsePool(id.String()); err != nil || again != id {
			t.Errorf("%q gives %v, and that gives %v, %v", text, id, again, err)
		}
	})
}
