import base from "../playwright.config";

// The Go test in e2e/kubernetes runs this, against its cluster.
export default { ...base, testDir: ".", testMatch: "kubernetes.ts", outputDir: "../test-results/kubernetes" };
