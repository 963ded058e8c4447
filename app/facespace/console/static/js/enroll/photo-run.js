// Enrolls photos one by one, so that each has its own outcome and a folder may be of any size.

import { galleryPath, get, postPhoto } from "../api.js";
import { number, photos } from "../format.js";
import { fieldsFor, personIn, personNamed } from "../people.js";
import { isQuestion } from "../ui/evidence.js";
import { Run } from "./run.js";

// A browser opens six connections to a server, and the rest of the console needs some too.
const UPLOADS_AT_ONCE = 4;
// Any other failure is not the file's fault, and would only repeat for every other file.
const REFUSALS_OF_A_FILE = [409, 413, 415, 422];

export class PhotoRun extends Run {
  sendsOneByOne = true;
  #waiting;
  #total;
  #ids;

  /** `files` are {path, file, subject}, and `ids` has those of the names that are known. */
  constructor(gallery, files, omitted, ids = new Map()) {
    super(gallery);
    this.omitted = omitted;
    this.#waiting = new Set(files);
    this.#total = files.length;
    this.#ids = ids;
  }

  async work(signal) {
    const shared = this.#waiting.values();
    const uploader = async () => {
      for (const photo of shared) {
        if (this.isStopping) return;
        this.outcomes.push(await this.#enroll(photo, signal));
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

  /** Whose a file is. It has an id once the run has met that person in the gallery. */
  personOf({ subject }) {
    return { id: this.#ids.get(subject), name: subject };
  }

  /** Notes that a refused photo was enrolled after all, with the user's help. */
  amend(refused, reply) {
    if (!reply.isOthers) this.#meet(refused.subject, personIn(reply));
    this.outcomes[this.outcomes.indexOf(refused)] = enrolled(refused, reply);
    this.update();
  }

  async #enroll(photo, signal) {
    const { path, file, subject } = photo;
    const person = this.personOf(photo);
    try {
      const address = galleryPath(this.gallery, "enroll");
      const reply = await postPhoto(address, file, fieldsFor(person), { signal });
      this.#meet(subject, personIn(reply));
      return enrolled(photo, reply);
    } catch (error) {
      const refusal = {
        path,
        subject,
        outcome: "refused",
        code: error.code,
        detail: error.message,
      };
      if (error.status === 404 && person.id) {
        await get(galleryPath(this.gallery), { signal }); // throws if it is the gallery that is gone
        return refusal;
      }
      if (!REFUSALS_OF_A_FILE.includes(error.status)) throw error;
      if (error.code !== "multiple_faces" && !isQuestion(error)) return refusal;
      // The user may come back to this row much later, when the name is no longer that person's.
      if (!person.id) this.#meet(subject, await personNamed(this.gallery, subject, signal));
      return { ...refusal, file, evidence: isQuestion(error) && error };
    }
  }

  #meet(name, person) {
    if (person && !this.#ids.has(name)) this.#ids.set(name, person.id);
  }

  #report() {
    const done = this.outcomes.length;
    this.update({
      activity: `${number(done)} of ${photos(this.#total)}`,
      progress: done / this.#total,
    });
  }
}

function enrolled({ path }, { subject, images: [{ id, duplicate }] }) {
  return { path, subject, image: id, outcome: duplicate ? "duplicate" : "enrolled" };
}
