package pods

import (
	"context"
	"errors"
	"fmt"
	"math"
	"net/http"
	"os"
	"path/filepath"
	"time"

	"github.com/go-logr/logr"
	meta "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/fields"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/runtime/serializer"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/cache"
	"k8s.io/client-go/tools/clientcmd"
	"k8s.io/klog/v2"
)

// firstAnswer is how long Watch waits, so that the processes that already run are first reported with their names.
const firstAnswer = 2 * time.Second

// retry spaces the requests to an API server that is away by up to 20 s. The reflector's own would reach a minute.
var retry = wait.Backoff{Duration: 500 * time.Millisecond, Factor: 2, Jitter: 1, Steps: math.MaxInt, Cap: 10 * time.Second}

// Watch follows a node's pods until stop is called. It fails only if it cannot tell where the API server is:
// one that is away, or that refuses, is the Node's Problem.
func Watch(node string) (_ *Node, stop func(), _ error) {
	klog.SetLogger(logr.Discard()) // it would repeat at each retry what Problem says once
	n := &Node{name: node, heard: make(chan struct{})}
	client, err := n.connect()
	if err != nil {
		return nil, nil, fmt.Errorf("--kubernetes: %w", err)
	}
	source := cache.NewListWatchFromClient(client, "pods", meta.NamespaceAll, fields.OneTermEqualSelector("spec.nodeName", node))
	backoff := retry
	reflector := cache.NewReflectorWithOptions(listThenWatch{source}, &pod{}, store{n}, cache.ReflectorOptions{Backoff: &backoff})
	ctx, cancel := context.WithCancel(context.Background())
	done := make(chan struct{})
	go func() {
		defer close(done)
		reflector.RunWithContext(ctx)
	}()
	select {
	case <-n.heard:
	case <-time.After(firstAnswer):
	}
	return n, func() { cancel(); <-done }, nil
}

func (n *Node) connect() (*rest.RESTClient, error) {
	config, err := configure()
	if err != nil {
		return nil, err
	}
	core, scheme := schema.GroupVersion{Version: "v1"}, runtime.NewScheme()
	scheme.AddKnownTypeWithName(core.WithKind("Pod"), &pod{})
	scheme.AddKnownTypeWithName(core.WithKind("PodList"), &podList{})
	meta.AddToGroupVersion(scheme, core)
	config.APIPath, config.GroupVersion, config.UserAgent = "/api", &core, "borescope-agent"
	config.NegotiatedSerializer = serializer.NewCodecFactory(scheme).WithoutConversion()
	config.Wrap(func(next http.RoundTripper) http.RoundTripper { return transport{next, n} })
	return rest.RESTClientFor(config)
}

// configure never falls back on ~/.kube/config, which is a person's, and for whichever cluster they used last.
func configure() (*rest.Config, error) {
	files := os.Getenv("KUBECONFIG")
	if files == "" {
		config, err := rest.InClusterConfig()
		if errors.Is(err, rest.ErrNotInCluster) {
			return nil, errors.New("this is not a pod, so set KUBECONFIG to a file that names the API server")
		} else if err != nil {
			return nil, fmt.Errorf("the pod needs a service account, with automountServiceAccountToken: %w", err)
		}
		return config, nil
	}
	loaded, err := (&clientcmd.ClientConfigLoadingRules{Precedence: filepath.SplitList(files)}).Load()
	if err != nil {
		return nil, err
	}
	config, err := clientcmd.NewDefaultClientConfig(*loaded, nil).ClientConfig()
	if clientcmd.IsEmptyConfig(err) {
		return nil, fmt.Errorf("KUBECONFIG is %s, which does not exist, or has no current context", files)
	}
	return config, err
}

// listThenWatch keeps the reflector to what every version of Kubernetes allows. To stream the first list, as it would
// otherwise try, gains nothing with one node's pods.
type listThenWatch struct{ *cache.ListWatch }

// IsWatchListSemanticsUnSupported is how the reflector asks.
func (listThenWatch) IsWatchListSemanticsUnSupported() bool { return true }
