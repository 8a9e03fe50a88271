import base from "../playwright.config";

export default { ...base, testDir: ".", testMatch: "screenshot.ts", outputDir: "../test-results" };
