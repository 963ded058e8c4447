// Enrolls photos one by one, so that each has its own outcome and a folder may be of any size.

import { galleryPath, postPhoto } from "../api.js";
import { number, photos } from "../format.js";
import { Run } from "./run.js";

// A browser opens six connections to a server, and the rest of the console needs some too.
const UPLOADS_AT_ONCE = 4;
// Any other failure is not the file's fault, and would only repeat for every other file.
const REFUSALS_OF_A_FILE = [409, 413, 415, 422];

export class PhotoRun extends Run {
  sendsOneByOne = true;
  #waiting;
  #total;

  /** `files` are {path, file, subject}. */
  constructor(gallery, files, ignored) {
    super(gallery);
    this.ignored = ignored;
    this.#waiting = new Set(files);
    this.#total = files.length;
  }

  async work(signal) {
    const shared = this.#waiting.values();
    const uploader = async () => {
      for (const photo of shared) {
        if (this.isStopping) return;
        this.outcomes.push(await this.#enroll(photo, undefined, signal));
        this.#waiting.delete(photo);
        this.#report();
      }
    };
    // After a failure the other uploads still end, so that none is stored without being counted.
    let failure = null;
    const fail = (error) => ([failure, this.isStopping] = [failure ?? error, true]);
    this.#report();
    await Promise.all(Array.from({ length: UPLOADS_AT_ONCE }, () => uploader().catch(fail)));
    if (failure) throw failure;
    return this.#waiting.size === 0;
  }

  /** Tries a refused photo again, with the face that the user has picked. */
  async enrollFace(refused, face) {
    const { path, file, subject } = refused;
    const outcome = await this.#enroll({ path, file, subject }, face);
    this.outcomes[this.outcomes.indexOf(refused)] = outcome;
    this.update();
  }

  async #enroll(photo, face, signal) {
    const { path, file, subject } = photo;
    try {
      const address = galleryPath(this.gallery, "enroll");
      const reply = await postPhoto(address, file, { subject, face }, { signal });
      const [{ id, duplicate }] = reply.images;
      return {
        path,
        subject: reply.subject,
        image: id,
        outcome: duplicate ? "duplicate" : "enrolled",
      };
    } catch (error) {
      if (!REFUSALS_OF_A_FILE.includes(error.status)) throw error;
      const refusal = {
        path,
        subject,
        outcome: "refused",
        code: error.code,
        detail: error.message,
      };
      return error.code === "multiple_faces" ? { ...refusal, file } : refusal;
    }
  }

  #report() {
    const done = this.outcomes.length;
    this.update({
      activity: `${number(done)} of ${photos(this.#total)}`,
      progress: done / this.#total,
    });
  }
}
