import { readFileSync } from "node:fs";
import { defineConfig, type Plugin } from "vite";

// Vite lists the licences of scripts, not those of what a style sheet brings in.
const fontLicenses: Plugin = {
  name: "font-licenses",
  generateBundle() {
    const fonts = ["@fontsource-variable/geist", "@fontsource/jetbrains-mono"];
    const source = fonts.map((font) => readFileSync(`node_modules/${font}/LICENSE`, "utf8")).join("\n");
    this.emitFile({ type: "asset", fileName: "assets/font-licenses.txt", source });
  },
};

export default defineConfig({
  plugins: [fontLicenses],
  build: {
    // The content security policy admits no data: URL.
    assetsInlineLimit: 0,
    chunkSizeWarningLimit: 800,
    license: { fileName: "assets/licenses.txt" },
    modulePreload: false,
  },
});
