// The last resort for files that an edit is about to write over, when the engine has not saved them.

import { copyFileSync, existsSync, mkdtempSync, renameSync, statSync, writeFileSync } from "node:fs"
import { basename, dirname, join } from "node:path"
import { causeOf } from "./engine.js"

const PREFIX = ".jevtui-kept-"

/**
 * Says where each file is kept. It blocks, because the edit starts as soon as it returns.
 * @param {readonly string[]} paths
 */
export function setAside(paths) {
  return paths.filter((path) => existsSync(path) && statSync(path).isFile()).map((path) => {
    try {
      return `The file as it was is kept at ${keep(path)}.`
    } catch (error) {
      return `${path} could not be kept: ${causeOf(error)}.`
    }
  })
}

/** @param {string} path */
function keep(path) {
  const prefix = join(dirname(path), PREFIX)
  let kept = `${prefix}${Date.now()}-${basename(path)}`
  try {
    // Under its own name, so that a secret file is still known for one, and out of git's sight.
    kept = join(mkdtempSync(prefix), basename(path))
    writeFileSync(join(dirname(kept), ".gitignore"), "*\n")
    copyFileSync(path, kept)
  } catch {
    // Moving needs no room on the disk, and no leave to read the file.
    renameSync(path, kept)
  }
  return kept
}
